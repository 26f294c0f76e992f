"""How good a campaign's model is, whether to go on, and back-tests of strategies."""
