from pwsc.cli import main

main()
