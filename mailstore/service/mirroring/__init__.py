"""Operations for a client that mirrors an account by ids and states, as one of JMAP does."""
