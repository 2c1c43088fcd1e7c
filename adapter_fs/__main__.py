from adapter_fs import cli

if __name__ == "__main__":
    cli.main_and_exit()
