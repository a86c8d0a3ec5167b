from parabel.cli.main import main

main()
