"""Body files: robots made of parts that attach to faces of other parts."""
