"""Shows a warehouse following a small shop, on throwaway servers."""

import argparse
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from lab import Agent, Failure, Lab, require_equal, until
from lab.installs import Unavailable
from lab.monitor import Monitor

from .shops import SHOPS, Shop

HERE = Path(__file__).parent
ORDERS = "SELECT order_id, customer_id, status, amount, _cdc_op FROM shop.orders ORDER BY 1"
MEMBERS = (
    "SELECT customer_id, tier, card, _cdc_valid_from::time(3), _cdc_valid_to::time(3) "
    "FROM shop.members ORDER BY 1, _cdc_version"
)
RULES = """rules = ( { table = "shop.members"; mode = "history";
            exclude = [ "birthday" ]; mask = { card = "last4"; }; } );
"""
WITHOUT_RULES = "shop.customers, shop.orders, shop.page_views"
CHANGES = {
    "A new order arrives": [
        "INSERT INTO orders (order_id, customer_id, status, amount) "
        "VALUES (110, 2, 'pending', 30.00)"
    ],
    "Two orders are paid in one transaction, so they change together": [
        "BEGIN",
        "UPDATE orders SET status = 'paid' WHERE order_id = 105",
        "UPDATE orders SET status = 'paid' WHERE order_id = 110",
        "COMMIT",
    ],
    "An order is deleted, which polling for changed rows would miss": [
        "DELETE FROM orders WHERE order_id = 106"
    ],
}


def heading(text: str) -> None:
    if sys.stdout.isatty():
        time.sleep(1)  # Time to read the last step.
        print(f"\n\033[1m{text}\033[0m")
    else:
        print(f"\n== {text}")


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "   "))


def show_command(agent: Agent, *words: str) -> None:
    show(f"$ tailrace {' '.join(words)} -c {agent.config.name}")
    done = agent.run(*words, expect=0)
    show(done.stderr + done.stdout)


def psql(agent: Agent) -> list[str]:
    return [str(agent.lab.postgres.bin / "psql"), agent.warehouse]


def show_query(agent: Agent, query: str) -> None:
    show(f"warehouse> {query};")
    show(subprocess.check_output([*psql(agent), "-X", "-P", "footer=off", "-c", query], text=True))


def write(shop: Shop, statements: list[str]) -> None:
    show("\n".join(f"source> {statement};" for statement in statements))
    shop.write(statements)


def configure(lab: Lab, shop: Shop, monitor: Monitor) -> Agent:
    source = shop.server
    agent = Agent(lab, source.url, "shop.*", RULES + monitor.setting, stream="shop")
    agent.config = agent.config.with_name("shop.conf")
    agent.configure()
    show(f"The source, {source.name} {shop.version}, is on port {source.port}.")
    version = agent.value("SHOW server_version").split()[0]
    show(f"The warehouse, PostgreSQL {version}, is on port {lab.postgres.port}, and empty.")
    show(f"\n$ cat {agent.config.name}\n{agent.config.read_text()}")
    return agent


def follow_changes(shop: Shop, agent: Agent) -> None:
    for title, statements in CHANGES.items():
        heading(title)
        before = agent.sql(ORDERS)
        write(shop, statements)
        until(lambda before=before: agent.sql(ORDERS) == before and "the orders are unchanged")
        show_query(agent, ORDERS)


def follow_a_rule(shop: Shop, agent: Agent) -> None:
    heading("The rule on members keeps their history, and lets no whole card number through")
    write(shop, ["UPDATE members SET tier = 'gold' WHERE customer_id = 1"])
    agent.wait()
    show_query(agent, MEMBERS)


def survive_a_kill(shop: Shop, agent: Agent) -> None:
    heading("The agent dies by kill -9, misses a change, and goes on from its checkpoint")
    agent.kill()
    write(shop, ["UPDATE orders SET status = 'shipped' WHERE order_id = 104"])
    show(f"$ tailrace run -c {agent.config.name} &")
    agent.start()
    agent.wait()
    show_query(agent, ORDERS)


def keep_running(shop: Shop, agent: Agent, monitor: Monitor) -> None:
    heading("Everything is still running. Try these in another terminal")
    show(shop.client)
    show(" ".join(psql(agent)))
    show(f"{agent.lab.binary} status -c {agent.config}")
    show(f"tail -f {agent.log}")
    print(f"\nThe agent's page is at {monitor.url}")
    print("Ctrl-C stops the servers and removes their files.")
    signal.pause()


def demonstrate(source: str, keep: bool) -> None:
    heading("Starting throwaway servers on 127.0.0.1, and loading a small shop")
    with Lab(HERE.parents[1] / "build/tailrace") as lab:
        monitor = Monitor()
        shop = SHOPS[source](lab)
        agent = configure(lab, shop, monitor)
        heading("Are the servers fit for it?")
        show_command(agent, "check-my-server")
        heading(f"The agent copies the tables, then follows {shop.log}")
        show(f"$ tailrace run -c {agent.config.name} &")
        agent.start()
        agent.wait()
        show(agent.output() + "\n")
        show_query(agent, ORDERS)
        show("(_cdc_op says how each row last changed: r copied, c created, u updated.)")
        follow_changes(shop, agent)
        follow_a_rule(shop, agent)
        survive_a_kill(shop, agent)
        heading("Where the stream stands")
        show_command(agent, "status")
        heading("Every value is compared with the source's, as the rule shapes it")
        show_command(agent, "verify")
        require_equal(shop.server, agent, WITHOUT_RULES)
        if keep:
            keep_running(shop, agent, monitor)
        agent.stop()
    print("The servers and their files are gone. `./dev demo --keep` leaves them to play with.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave it all running until Ctrl-C")
    parser.add_argument("--source", choices=SHOPS, default="mysql", help="its kind (mysql)")
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    try:
        demonstrate(given.source, given.keep)
    except KeyboardInterrupt:
        print("\nThe servers and their files are gone.")
        return 0 if given.keep else 130
    except (Failure, Unavailable) as failure:
        print(f"The demo failed: {failure}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
