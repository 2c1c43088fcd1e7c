INSERT INTO principals VALUES ('p-alice'), ('p-bob'), ('p-carol');
INSERT INTO teams VALUES ('t-ops', 'ops', sha256('brg1.t-ops.secret'));
INSERT INTO members (team_ref, principal_ref, active)
VALUES ('t-ops', 'p-alice', true), ('t-ops', 'p-bob', true), ('t-ops', 'p-carol', false);
INSERT INTO sessions (session_id, team_ref, principal_ref, reported, lease_seconds)
SELECT 's-' || name, 't-ops', 'p-' || name,
       '{"harness": "h", "harness_version": "1", "session_name": "s", "activity": "idle", "inbound": "accept"}', 90
FROM unnest(ARRAY['alice', 'bob']) AS name;
INSERT INTO messages (sender_principal_ref, sender_session_id, recipient_session_id, body, hop_count)
VALUES ('p-bob', 's-bob', 's-alice', 'hello', 0);
