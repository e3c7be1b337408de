"""The simulated clients, on Locust.

They run in a process of their own, because gevent patches the standard library. It is given an
`orders.Orders` and answers with an `orders.Log`; `orders` is the only module for others to import.
"""
