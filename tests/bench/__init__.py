"""Times tailrace beside other ways of doing the same job, on the same servers.

A workload (see workload.py) lists its contenders. To add a peer, add a contender there; to add a
workload, list its class in __main__.py.
"""
