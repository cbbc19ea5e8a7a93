"""Plain data that all packages share."""
