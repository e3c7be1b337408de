"""What every benchmark stands on: stores, servers, mailboxes, clients, timing and plots."""
