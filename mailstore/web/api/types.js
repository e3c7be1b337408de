// The parts of the REST API's documents that the client uses. /openapi.json has them whole.

/** @typedef {{name?: string | null, email: string}} Address */

/**
 * @typedef {object} Account
 * @property {string} id
 * @property {string} address
 * @property {string[]} aliases
 * @property {string[]} mirrored the twins of its addresses in alias domains
 * @property {string} name
 * @property {string} signature
 * @property {Record<string, string>} signatures of the addresses that have one of their own
 * @property {number} undo_send_seconds
 * @property {number | null} quota
 * @property {number} usage
 */

/**
 * @typedef {object} Collection
 * @property {string} id
 * @property {"folder" | "tag" | "smart"} kind
 * @property {string} name
 * @property {string | null} parent_id
 * @property {number} total
 * @property {number} unread
 * @property {number} threads
 */

/** @typedef {{text: string, ranges: [number, number][]}} Snippet */
/** @typedef {{id: string, name: Snippet, snippet: Snippet | null}} FileMatch */

/**
 * @typedef {object} Matches
 * @property {Snippet | null} subject
 * @property {Snippet | null} from_name
 * @property {Snippet | null} from_email
 * @property {FileMatch[]} files
 */

/** @typedef {"sent" | "pending" | "delayed" | "held" | "cancelled" | "failed"} DeliveryStatus */

/**
 * @typedef {object} Delivery
 * @property {DeliveryStatus} status
 * @property {number} recipients
 * @property {number} sent
 * @property {{email: string, status: DeliveryStatus, detail: string | null}[]} unsent
 */

/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} thread_id
 * @property {string} folder
 * @property {string[]} tags
 * @property {boolean} seen
 * @property {boolean} starred
 * @property {boolean} answered
 * @property {string} subject
 * @property {Address | null} from
 * @property {Address[]} to
 * @property {string} received_at
 * @property {number} size
 * @property {string} preview
 * @property {boolean} has_attachments
 * @property {string} [draft_id]
 * @property {string} [sent_by] the delegate who sent it
 * @property {string} [send_at]
 * @property {string} [snoozed_until]
 * @property {string} [woke_at]
 * @property {Delivery} [delivery]
 * @property {Snippet} [snippet]
 * @property {Matches} [matches]
 */

/**
 * @typedef {object} Attachment
 * @property {string} id
 * @property {string | null} name
 * @property {string} content_type
 * @property {number} size
 * @property {string | null} cid
 * @property {boolean} inline
 * @property {"image" | "pdf" | "text" | null} preview
 * @property {string} download_name
 * @property {AttachedMessage | null} message
 */

/**
 * @typedef {object} AttachedMessage
 * @property {string} subject
 * @property {Address | null} from
 * @property {Address[]} to
 * @property {Address[]} cc
 * @property {string | null} sent_at
 * @property {string} text
 * @property {boolean} has_html
 * @property {Attachment[]} attachments
 */

/**
 * @typedef {object} Content
 * @property {Address[]} cc
 * @property {Address[]} bcc
 * @property {Address[]} reply_to
 * @property {string[]} in_reply_to
 * @property {string | null} sent_at
 * @property {string} text
 * @property {string | null} html
 * @property {boolean} has_remote_images
 * @property {import("./reading.js").Invitation | null} invitation
 * @property {import("./reading.js").Unsubscribe | null} unsubscribe
 * @property {import("./reading.js").Authentication | null} authentication
 * @property {Attachment[]} attachments
 */

/** @typedef {Summary & Content} Message */

/**
 * @typedef {object} Conversation
 * @property {string} id
 * @property {string} subject
 * @property {Address[]} participants
 * @property {number} count
 * @property {number} unread
 * @property {boolean} starred
 * @property {boolean} has_attachments
 * @property {string[]} folders
 * @property {string[]} tags
 * @property {string} received_at
 * @property {string} preview
 * @property {string} [send_at]
 * @property {string} [snoozed_until]
 * @property {string} [woke_at]
 */

/**
 * @template T
 * @typedef {object} Page
 * @property {string} state
 * @property {number} total
 * @property {boolean} [total_exact]
 * @property {boolean} [cut_short]
 * @property {string[]} [warnings]
 * @property {string} [as_of]
 * @property {number} position
 * @property {number} [anchor_position]
 * @property {boolean} [seek_matched]
 * @property {T[]} items
 * @property {string | null} next
 */

/** @typedef {"date" | "sender" | "recipient" | "subject" | "size"} Sort */
/** @typedef {"asc" | "desc"} Order */
/** @typedef {{position: number, label: string}} Landmark */

/**
 * @typedef {object} Change
 * @property {boolean} [seen]
 * @property {boolean} [starred]
 * @property {string} [folder]
 * @property {string[]} [add_tags]
 * @property {string[]} [remove_tags]
 * @property {boolean} [restore]
 */

/**
 * @typedef {object} BatchResult
 * @property {number} altered
 * @property {number} altered_threads
 * @property {string[]} skipped
 * @property {string[]} not_found
 * @property {object[]} undo
 */

/** @typedef {{created: string[], updated: string[], destroyed: string[]}} Delta */
/** @typedef {{state: string, has_more: boolean, messages: Delta, threads: Delta, delivered: string[]}} Changes */

/**
 * @typedef {object} Task
 * @property {"running" | "done" | "failed"} status
 * @property {number} done
 * @property {number | null} total
 * @property {string | null} error
 * @property {{altered?: number} | null} [result]
 */

/**
 * @typedef {object} Token
 * @property {string} id
 * @property {"session" | "token"} kind
 * @property {string | null} name
 * @property {string[]} scopes
 * @property {string} created_at
 * @property {string | null} expires_at
 * @property {"password" | "session" | "operator" | "unknown"} made_by
 * @property {boolean} current
 */

/**
 * @typedef {object} MailServer
 * @property {"imap" | "submission" | "pop3" | "sieve"} protocol
 * @property {string} host
 * @property {number} port
 * @property {"tls" | "starttls" | "none"} security
 */

export {};
