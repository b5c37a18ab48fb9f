"""A flight's health: did the estimator misbehave, when, and what is there to change?"""
