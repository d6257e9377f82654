"""From a table to checked, labelled arrays."""
