"""Where files come from, how they become tasks, and users' own tables."""
