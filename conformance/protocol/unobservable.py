"""The binding rules that nothing an adapter does can show to be broken, each with the reason."""

UNOBSERVABLE = {
    "4.4.10.y": "the shortest ticket lasts a day, which no run waits out",
    "4.5.13.a": "it binds the harness that reads `describe`, not the adapter",
}
