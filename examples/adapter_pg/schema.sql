-- Apply once: psql URL --file schema.sql
--
-- Times are statement_timestamp(). now() is the start of the transaction, which is before it waited for its locks.

-- A row here is the lock on all that the principal has: memberships, sessions, inboxes, keys and rates.
CREATE TABLE principals (
    principal_ref text PRIMARY KEY,
    secret_hash   bytea  -- NULL only after migrate.sql, until the principal's next command.
);

CREATE TABLE teams (
    team_ref    text PRIMARY KEY,
    team_name   text NOT NULL,
    secret_hash bytea NOT NULL
);

CREATE TABLE members (
    team_ref      text REFERENCES teams,
    principal_ref text REFERENCES principals,
    human_label   text,
    active        boolean NOT NULL DEFAULT true,
    joined_at     timestamptz NOT NULL DEFAULT statement_timestamp(),
    PRIMARY KEY (team_ref, principal_ref)
);
CREATE UNIQUE INDEX one_team_at_a_time ON members (principal_ref) WHERE active;

CREATE TABLE sessions (
    session_id    text PRIMARY KEY DEFAULT 's-' || gen_random_uuid(),
    team_ref      text NOT NULL,
    principal_ref text NOT NULL,
    -- What the harness reports, under the protocol's names: session_name, activity, model and so on.
    reported      jsonb NOT NULL,
    lease_seconds integer NOT NULL,
    closed        boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT statement_timestamp(),
    last_seen_at  timestamptz NOT NULL DEFAULT statement_timestamp(),
    FOREIGN KEY (team_ref, principal_ref) REFERENCES members
);
CREATE INDEX ON sessions (team_ref, principal_ref);

CREATE TABLE messages (
    message_id           text PRIMARY KEY DEFAULT 'm-' || gen_random_uuid(),
    position             bigint GENERATED ALWAYS AS IDENTITY,
    sender_principal_ref text NOT NULL REFERENCES principals,
    sender_session_id    text NOT NULL REFERENCES sessions,
    recipient_session_id text NOT NULL REFERENCES sessions,
    body                 text NOT NULL,
    summary              text,
    reply_to             text,
    idempotency_key      text,
    hop_count            integer NOT NULL,
    acked                boolean NOT NULL DEFAULT false,
    created_at           timestamptz NOT NULL DEFAULT statement_timestamp(),
    UNIQUE (sender_session_id, idempotency_key)
);
CREATE INDEX ON messages (recipient_session_id, position) WHERE NOT acked;
CREATE INDEX ON messages (recipient_session_id, sender_session_id, position);
CREATE INDEX ON messages (sender_principal_ref, created_at);

-- The sessions of active members: all that a team can see or send to.
CREATE VIEW visible_sessions AS
SELECT sessions.*, human_label, lease_until,
       CASE WHEN closed OR lease_until <= statement_timestamp() THEN 'offline'
            WHEN reported ->> 'activity' = 'busy' THEN 'active'
            ELSE 'idle' END AS state
FROM sessions JOIN members USING (team_ref, principal_ref),
     LATERAL (SELECT last_seen_at + lease_seconds * interval '1 second' AS lease_until) AS lease
WHERE active;
