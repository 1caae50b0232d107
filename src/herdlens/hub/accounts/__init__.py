"""Who may do what: people, teams, phones and tokens."""
