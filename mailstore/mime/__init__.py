"""From the bytes of a message to what it says, and back.

Begin with `parse`, which gives the `Mail` of `message`, and with `compose`, its opposite.

- The tree of parts: `structure`, `content_fields`, `transfer_encodings` and `charsets`.
- Header fields: `fields`, `encoded_words`, `addresses`, `dates`, `subjects`, `subject_additions`,
  `authentication` and `unsubscribing`.
- What a reader is shown: `body` chooses the parts, and `preview` their first words. `flowed`,
  `enriched` and `html_text` give text. `sanitise` makes HTML safe, with `markup`, `css` and
  `embedded_images`.
- Parts that hold more than a file: `unpacking`, with `tnef`, `rtf`, `smime`, `uuencoding` and
  `reports`. Events are in `calendars` and `invitations`.
- Attachments: `file_types`, `previewing` and `zipping`.
- Mail as a protocol serves it: `parts`, `envelopes`, `header_lines`, `binary`, `line_ends` and
  `utf7` for IMAP and POP, and `body_parts` for JMAP.
- Mail that a person writes: `compose_fields`, `custom_headers`, `plain_part`, `replies`, `forwards`
  and `unfinished`. A client may lay out the parts (`assembling`), or all of it (`submitted`).
- Mail that the server writes: `auto_replies`, `rejections` and `rsvp`.
- Any of them searches a long text by `scanning`.
"""
