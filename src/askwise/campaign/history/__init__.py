"""What a campaign keeps: the source table, the ledger of events, and the file that holds them."""
