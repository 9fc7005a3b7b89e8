"""Tables made of others: files stacked, a table transposed, a second table joined."""
