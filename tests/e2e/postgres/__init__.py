"""PostgreSQL as the source. A package, so that its files may share names with those above."""
