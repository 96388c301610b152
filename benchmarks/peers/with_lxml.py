"""A bare pass over a BMEcat file, which counts its products: with_lxml.py FILE"""

import sys

from lxml import etree


def main(path: str) -> None:
    products = 0
    for _, element in etree.iterparse(path, events=("end",)):
        if element.tag == "{http://www.bmecat.org/bmecat/2005}PRODUCT":
            products += 1
            element.clear()
    print(products)


if __name__ == "__main__":
    main(*sys.argv[1:])
