from logitry.cli import main

main()
