"""Find the equations behind a record, and put questions to them."""
