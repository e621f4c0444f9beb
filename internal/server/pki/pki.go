// Package pki makes the throwaway keys and certificates of a lab.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Identity is a serving certificate and its key, with the CA that clients must
// trust. All are PEM.
type Identity struct{ Authority, Certificate, Key []byte }

// New returns an identity for loopback and the given names and addresses.
func New(hosts ...string) (Identity, error) {
	caKey, caKeyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caKeyErr, keyErr); err != nil {
		return Identity{}, err
	}
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "racelab-ca", NotBefore: time.Now().Add(-time.Hour)}, caKey)
	if err != nil {
		return Identity{}, err
	}
	leaf, err := issue(ca, caKey, key, append([]string{"localhost", "127.0.0.1"}, hosts...))
	if err != nil {
		return Identity{}, err
	}
	authority, authorityErr := cert.EncodeCertificates(ca)
	certificate, certificateErr := cert.EncodeCertificates(leaf)
	private, privateErr := keyutil.MarshalPrivateKeyToPEM(key)
	return Identity{Authority: authority, Certificate: certificate, Key: private}, errors.Join(authorityErr, certificateErr, privateErr)
}

// issue signs a serving certificate. client-go does that only with two new RSA
// keys, which would slow each lab's start and every handshake.
func issue(ca *x509.Certificate, caKey, key *ecdsa.PrivateKey, hosts []string) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "racelab"}, NotBefore: ca.NotBefore, NotAfter: ca.NotBefore.AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(signed)
}

// TLS returns the identity for a Go server.
func (i Identity) TLS() (tls.Certificate, error) { return tls.X509KeyPair(i.Certificate, i.Key) }
