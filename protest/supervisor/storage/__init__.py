"""All that the daemon remembers, in one database: SQLite, or PostgreSQL for many machines."""
