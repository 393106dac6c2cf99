"""What `excess-risk` and `continual` share: the base learners, and the constants of their bounds."""
