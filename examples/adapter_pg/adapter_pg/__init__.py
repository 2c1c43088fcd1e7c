"""A BAP/1 adapter on PostgreSQL."""
