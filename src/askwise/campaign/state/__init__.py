"""Where a campaign stands once its ledger is replayed, and the views of that which it hands out."""
