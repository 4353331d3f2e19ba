"""The Celery workers, and the scheduler that feeds them."""
