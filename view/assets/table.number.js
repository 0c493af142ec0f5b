// An ExactNumber is a number as the API wrote it, such as 10.50 or one of 30 digits.
class ExactNumber {
  constructor(text) {
    this.text = text;
    this.rounded = Number(text);
  }

  toString() {
    return this.text;
  }

  // What a host would round goes as a string, which a document's tools take.
  toJSON() {
    return ExactNumber.compareDigits(this, this.rounded) === 0 && Math.abs(this.rounded) <= Number.MAX_SAFE_INTEGER ? this.rounded : this.text;
  }

  // compare orders two values, of which each is a number or an ExactNumber.
  static compare(a, b) {
    const [x, y] = [a.rounded ?? a, b.rounded ?? b];
    if (x !== y) return x < y ? -1 : 1;
    return String(a) === String(b) ? 0 : ExactNumber.compareDigits(a, b);
  }

  static compareDigits(a, b) {
    const [x, y] = [a, b].map((value) => {
      const [, whole = "0", fraction = "", exponent = "0"] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(String(value)) ?? [];
      return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
    });
    const scale = (by) => 10n ** BigInt(by > 0 ? Math.min(by, 1000) : 0); // an exponent may be too large to write out
    return Math.sign(Number(x.digits * scale(x.exponent - y.exponent) - y.digits * scale(y.exponent - x.exponent)));
  }
}
