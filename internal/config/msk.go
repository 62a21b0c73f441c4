package config

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/segmentio/kafka-go/sasl"
)

// awsConfigLasts is how long AWS's files go unread. Keys that are rotated there say nothing of when they expire.
const awsConfigLasts = 5 * time.Minute

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

// An mskSigner makes tokens for AWS MSK IAM. All connections share its credentials, since AWS limits how often
// those may be fetched.
type mskSigner struct {
	region string // empty for the one in the broker's name

	mu          sync.Mutex
	credentials aws.CredentialsProvider // it caches them until they expire
	loadedAt    time.Time
}

func (s *mskSigner) token(ctx context.Context) (string, error) {
	region := s.region
	if broker := sasl.MetadataFromContext(ctx); region == "" && broker != nil {
		if match := mskHost.FindStringSubmatch(broker.Host); match != nil {
			region = match[1]
		}
	}
	if region == "" {
		return "", errors.New("the broker's name does not give its AWS region; set the SASL region")
	}

	token, err := s.sign(ctx, region)
	if err != nil {
		return "", fmt.Errorf("no AWS credentials (%s); give lagwatch a role, or set AWS_ACCESS_KEY_ID", err.Error())
	}
	return token, nil
}

func (s *mskSigner) sign(ctx context.Context, region string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.loadedAt) > awsConfigLasts {
		renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }
		loaded, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region), awsconfig.WithCredentialsCacheOptions(renewEarly))
		if err != nil {
			return "", err
		}
		s.credentials = loaded.Credentials
		s.loadedAt = time.Now()
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, s.credentials)
	return token, err
}
