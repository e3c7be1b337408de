ALTER TABLE accounts ADD IF NOT EXISTS (
    signatures text,
    undo_send_seconds int
);
