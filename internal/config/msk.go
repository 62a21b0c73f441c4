package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	"github.com/segmentio/kafka-go/sasl"
)

// awsConfigLasts is how long AWS's files go unread. Keys that are rotated there say nothing of when they expire.
const awsConfigLasts = 5 * time.Minute

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

// An awsIdentity says whose credentials to use. Its zero value stands for those that AWS's SDK finds.
type awsIdentity struct {
	profile string

	role, session, externalID, stsRegion string // of a role to assume
}

func (a awsIdentity) credentials(ctx context.Context, region string) (aws.CredentialsProvider, error) {
	if err := checkAWSFiles(); err != nil {
		return nil, err
	}
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }
	loaded, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(cmp.Or(a.stsRegion, region)),
		awsconfig.WithSharedConfigProfile(a.profile), awsconfig.WithCredentialsCacheOptions(renewEarly),
		awsconfig.WithAPIOptions([]func(*middleware.Stack) error{limitAWSAnswers}))
	if err != nil || a.role == "" {
		return loaded.Credentials, err
	}
	assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), a.role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(a.session, "lagwatch")
		if a.externalID != "" {
			o.ExternalID = &a.externalID
		}
	})
	return aws.NewCredentialsCache(assumed, renewEarly), nil
}

// An mskSigner makes tokens for AWS MSK IAM. All connections share its credentials, since AWS limits how often
// those may be fetched.
type mskSigner struct {
	region   string // empty for the one in the broker's name
	identity awsIdentity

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
		credentials, err := s.identity.credentials(ctx, region)
		if err != nil {
			return "", err
		}
		s.credentials = credentials
		s.loadedAt = time.Now()
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, s.credentials)
	return token, err
}
