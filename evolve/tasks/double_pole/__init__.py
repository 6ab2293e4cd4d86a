"""Double pole balancing, on one cart or two."""
