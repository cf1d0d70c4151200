"""Prints tests/reference/root_expressions.tsv. It needs PyROOT."""

from array import array

import ROOT

EXPRESSIONS = """
1 + 2*x - n/4; n - x - 1; n/x/2; n/4; -x*n; n*-x; n - -x; (1 + x)*(n - 2); 1e-2*x + .5 + 2.E+1; 0x1F + n
x^2; -x^2; x**3; (2^3)^2; 2*x^2; 2^-1; n/2^2; n % 4; 2*(n + 1) % 4; 1 + n % 4; -7 % 4; x % 2
x > 0; x >= 2.5; x < -3; x <= -3; n == 6; n != 6; x + 1 > n - 3; (x > 0) == (n > 0); (x > 0)*2 + 1
x > 0 && n == 6; x > 0 || n == 5; x < 0 || x > 0 && n == 5; !(x > 0); !x; x && n
n & 3; n | 9; (n & 4) == 4; (x > 0) & (n > 0); x > 0 | n > 9; 1 << 3; n & 1 << 2
x > 0 ? n : -n; x > 5 ? 1 : (x > 0 ? 2 : 3); 1 + (x < 0 ? 2*pi : 0)
abs(x); sqrt(n); sq(x); exp(x); log(n); log10(n); sin(x); cos(x); tan(x); asin(x/n); acos(x/n); atan(x)
sinh(x); cosh(x); tanh(x); asinh(x); acosh(n); atanh(x/n); int(x); sign(x); sign(n - 6); pow(x, 3); atan2(x, n)
fmod(x, 2); min(x, 1); max(x, 1); TMath::Abs(x); TMath::Sqrt(n); TMath::Power(n, x); TMath::ATan2(n, x)
TMath::Floor(x); TMath::Ceil(x); TMath::Hypot(x, n); TMath::Sign(n, x); TMath::Log2(n); TMath::IsNaN(x)
TMath::Finite(x); TMath::Pi(); TMath::TwoPi(); TMath::PiOver2(); x*TMath::DegToRad(); x*TMath::RadToDeg()
"""

tree, x, n = ROOT.TTree("t", ""), array("d", [0]), array("i", [6])
tree.Branch("x", x, "x/D")
tree.Branch("n", n, "n/I")
for x[0] in [2.5, -3]:
    tree.Fill()
print("expression\tx = 2.5\tx = -3")
for text in map(str.strip, EXPRESSIONS.strip().replace("\n", ";").split(";")):
    assert tree.Draw(text, "", "goff") == 2, text
    print(text, *(tree.GetV1()[row] for row in range(2)), sep="\t")
