"""Reading tables and describing what is in them."""
