"""What the cells of a row mean: columns, dates, ids and links."""
