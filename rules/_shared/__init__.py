"""What several rules say alike: findings on relations and procedures, and the advice on what to drop."""
