"""What a user can do, and who may. It is the only way from a protocol to the mail.

Signing in (`sessions`) gives an `Access`. Every operation takes one, checks its rights and waits
for admission (`operations`), and gives values that the protocol then formats.

A protocol may import these:

- What all operations stand on: `core`, `access`, `admission`, `consistency`, `spool`, `rendering`
  and `time_zones`.
- Signing in, and one's account: `sign_in/`, `failed_sign_ins`, `own_account`, `identities`,
  `filters/`, `webhooks` and `moving/`.
- Shared mailboxes: `sharing`, `mailboxes` and `subscriptions`.
- Reading: `queries`, `content`, `headings`, `marking`, `previews`, `event_versions` and `sync`.
- Organising: `messages`, `collections`, `later`, `undelete` and `tasks`.
- Sending: `writing`, `submitting`, `answering`, `unsent`, `invitations` and `unsubscribing`.
- Mail as apps ask for it: `folders`, `sections` and `by_uid/` for IMAP and POP, and `mirroring/`
  for JMAP. `endpoints` says where they connect.
- The operator's side: `receiving`, `admin/` and `health`.

The rest does the longer work behind those: `bulk/`, `composing/`, `deferred/`, `delivery/`,
`destroyed/`, `outgoing/`, `painting/`, `posting/`, `timers/`, `removal` and `spam_training`.
"""
