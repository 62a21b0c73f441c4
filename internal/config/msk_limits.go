package config

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lagwatch/internal/text/input"
)

const maxAWSAnswer = 1 << 20 // bytes

// checkAWSFiles looks at the files that AWS's SDK would read without any limit.
func checkAWSFiles() error {
	return errors.Join(
		input.CheckPlain(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), awsconfig.DefaultSharedConfigFilename())),
		input.CheckPlain(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), awsconfig.DefaultSharedCredentialsFilename())),
		input.CheckPlain(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")),
		input.CheckPlain(os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")),
		input.CheckPlain(os.Getenv("AWS_CA_BUNDLE")),
	)
}

// limitAWSAnswers comes between the network and the SDK's decoders.
func limitAWSAnswers(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("LimitAnswer", readAWSAnswer), middleware.After)
}

func readAWSAnswer(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	resp, isHTTP := out.RawResponse.(*smithyhttp.Response)
	if err != nil || !isHTTP {
		return out, metadata, err
	}
	data, err := input.ReadAll(resp.Body, maxAWSAnswer)
	_ = resp.Body.Close() // it was only read
	resp.Body = io.NopCloser(bytes.NewReader(data))
	if err != nil {
		return out, metadata, fmt.Errorf("cannot read the answer: %w", err)
	}
	return out, metadata, nil
}
