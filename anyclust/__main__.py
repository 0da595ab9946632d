"""`python -m anyclust`: versions, devices, and the backend that each device would use."""

if __name__ == "__main__":
    from anyclust.report import report

    print(report())
