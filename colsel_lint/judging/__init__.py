"""What several rules share: one finding for a fault, and the advice on redundant columns."""
