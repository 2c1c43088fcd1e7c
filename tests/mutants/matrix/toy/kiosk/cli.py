import os
import sys


def price():
    return 10


def greeting():
    return "hello"


def sign():
    return "open"


def stock():
    yield "tea"


def currency():
    return "EUR"


def unused():
    return None


def farewell():
    return "bye"


CURRENCY = currency()


def main():
    match sys.argv[1:]:
        case ["buy"]:
            print(price())
        case ["sell"]:
            print(price() // 2)
        case ["greet", *options]:
            print(farewell() if options else greeting())
        case ["sign"]:
            stock()  # Never started.
            print(sign())
        case ["stock"]:
            print("stocked" if list(stock()) else "empty")
        case ["currency"]:
            print(CURRENCY, flush=True)
            os.kill(os.getpid(), 9)
        case ["python", source]:
            exec(source)
