-- For a database that version 0.1 of this adapter made: psql URL --file migrate.sql
-- It can be run again, and while adapters are running.

ALTER TABLE principals ADD COLUMN IF NOT EXISTS secret_hash bytea;
