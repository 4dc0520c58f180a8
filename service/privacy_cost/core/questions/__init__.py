"""What people ask: the cost, the audit, plans and the choice of a mechanism."""
