from ctxproxy.cli import main

main()
