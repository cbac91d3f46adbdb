"""Finding entities without a network: word lists, patterns, and `always` and `never` lists."""
