"""Controller families: each lowers a genome to a circuit."""
