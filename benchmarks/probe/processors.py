import edl


@edl.register("nothing")
class Nothing(edl.Processor):
    def process_item(self, item: edl.Item) -> None:
        pass
