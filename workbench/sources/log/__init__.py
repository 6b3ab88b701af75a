"""A log of events, as rows: each entity at a series of cut-offs, with its past and its outcome."""
