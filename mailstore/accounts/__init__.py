"""Who has a mailbox, under which addresses, and how they prove it.

Read `model` first, and then `saving`, which keeps all else in step with an account's row.

- Accounts: `records` has the row, and `directory` finds it. `lifecycle`, `settings`, `renaming` and
  `forwards` change it, once under `receipts`. `index` and `tallies` list and count the accounts.
- Addresses: `addresses` spells them, `claims` gives each one holder, and `address_notes` outlast
  that holder.
- Domains: `domains` has the row, and `hosting` changes it. `domain_index` lists what a domain has,
  and `domain_limits` and `domain_sending` bound it.
- Proof: `sign_in/` checks `credentials`, with `hashes/` and `tokens`. `factor_policy` says when
  `factors/` and `passkeys/` are needed. `oidc/` speaks to the `identity_providers`, and `vouching`
  says for whom each may speak.
- Other people: `shares` has an account's delegates, `custody` the admins who could sign in as it,
  and `audit` what admins did.
- Rate limits, for any of these, are in `limits`.
"""
