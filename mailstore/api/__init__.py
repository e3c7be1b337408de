"""REST. A route reads the request, calls one operation and shapes the answer.

`app` puts the `routes/` together, and serves the browser `client`. The rest is what routes share:

- Around every request: `routing`, `parameters`, `limits`, `head`, `cors` and `observing`.
- Who calls, and on what terms: `auth`, `cookies`, `sign_in`, `mailbox_choice`, `consistency` and
  `idempotency`.
- What requests say: `models`, `paging`, `edits`, `choices`, `compositions` and `times`.
- Answers: `answers`, `rendering`, `detailed_rows`, `downloads`, `ranges` and `setup_documents`.
- Refusals: `problems` and `plain_words`.
- The OpenAPI description: `error_codes` and `webhook_events`.
"""
