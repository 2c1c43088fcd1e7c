"""The words of BAP/1's commands and documents. They stay readable even if a private value holds one too."""

_WORDS = """
    BRIGADE_CONFIG_DIR BRIGADE_LOG_LEVEL BRIGADE_PROFILE BRIGADE_STATE_DIR BRIGADE_TEST_OFFLINE accept accepted ack
    ack_state acked acked_message_seconds active activity adapter admin at_least_once backend ban banned body brigade
    brigade_version busy capabilities certificate changed close closed closed_session_seconds code com config conflict
    context_used_tokens create created_at credentials default default_seconds delivery delivery_state describe
    description detail details duplicate ends_at error event example false file guarantee harness harness_version
    heartbeat heartbeat_ok hold hop_count human_label idempotency_key idle implicit_reply_window_seconds in inbound
    include init injected internal invalid_input is_self join join_attempts join_secret joined joined_at
    joined_secret_version joined_secret_version_lte kind last_seen_at lease lease_seconds lease_until leave left limit
    limits list loop_detected max_body_bytes max_description_chars max_hop_count max_human_label_chars
    max_idempotency_key_chars max_model_chars max_seconds max_session_name_codepoints max_summary_chars
    max_team_name_codepoints max_unacked_per_recipient max_unacked_per_sender_recipient max_version
    max_workspace_label_chars member members message message_id message_ids messages min_seconds mode model move moved
    name not_found not_member null offline ok open ordering owner per_hour per_minute polling principal_per_hour
    principal_per_minute principal_ref principal_send_rate processed profile prompt protocol_mismatch protocol_version
    push rate_limited ready realtime reason receive recipient_inbox_full recipient_session_id recorded_at refuse
    register register_session rejoined replaced reply_to reset result resume resumed retention retry_after_ms retryable
    revoke revoked roster rotate rotated_at secret secret_file secret_version send send_per_hour send_per_minute
    send_rate sender sender_quota_for_recipient sender_session_id server_time session session_count session_description
    session_id session_name sessions sessions_closed state status stdin_commands summary sync_peer take take_in taken_in
    team team_create team_name team_ref text ticket ticket_file transfer transferred true truncated type
    unacked_message_seconds unauthenticated unauthorized unavailable unconfigured unknown url usage version watch
    workspace_label
"""
PROTOCOL_WORDS = frozenset(_WORDS.split())
